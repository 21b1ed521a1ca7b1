/** Turns a local transaction into a branch: its journal, its global locks and its commit. */
@NullMarked
package dev.tenon.jdbc.internal.branch;

import org.jspecify.annotations.NullMarked;
