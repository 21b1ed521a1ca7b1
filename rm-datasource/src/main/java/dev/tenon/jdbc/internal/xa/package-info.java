/** XA mode: keeps a branch open in the database, prepares it, and finishes it from any instance. */
@NullMarked
package dev.tenon.jdbc.internal.xa;

import org.jspecify.annotations.NullMarked;
