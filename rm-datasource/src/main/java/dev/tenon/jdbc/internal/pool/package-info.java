/** Keeps a connection of the application's pool for phase two, in both modes. */
@NullMarked
package dev.tenon.jdbc.internal.pool;

import org.jspecify.annotations.NullMarked;
