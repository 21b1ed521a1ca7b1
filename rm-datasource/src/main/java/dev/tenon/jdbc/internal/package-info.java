/** Chooses the dialects of a database. */
@NullMarked
package dev.tenon.jdbc.internal;

import org.jspecify.annotations.NullMarked;
