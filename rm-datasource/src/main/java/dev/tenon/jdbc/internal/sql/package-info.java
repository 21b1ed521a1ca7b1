/** Reads the user's SQL far enough to say what it may do, and slices it without regenerating it. */
@NullMarked
package dev.tenon.jdbc.internal.sql;

import org.jspecify.annotations.NullMarked;
