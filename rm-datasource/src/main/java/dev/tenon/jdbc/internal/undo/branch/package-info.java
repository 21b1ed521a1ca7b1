/** Turns a local transaction into a branch: its journal, its global locks and its commit. */
@NullMarked
package dev.tenon.jdbc.internal.undo.branch;

import org.jspecify.annotations.NullMarked;
