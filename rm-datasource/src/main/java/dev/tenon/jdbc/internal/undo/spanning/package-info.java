/** A local transaction that lasts as long as the global one, and whose commit is the decision. */
@NullMarked
package dev.tenon.jdbc.internal.undo.spanning;

import org.jspecify.annotations.NullMarked;
