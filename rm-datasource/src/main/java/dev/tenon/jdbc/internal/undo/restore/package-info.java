/** Stores undo records and carries out phase two. */
@NullMarked
package dev.tenon.jdbc.internal.undo.restore;

import org.jspecify.annotations.NullMarked;
