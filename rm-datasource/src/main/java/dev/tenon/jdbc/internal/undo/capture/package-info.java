/** Runs one statement and learns exactly which rows it changed. */
@NullMarked
package dev.tenon.jdbc.internal.undo.capture;

import org.jspecify.annotations.NullMarked;
