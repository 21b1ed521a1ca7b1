/** Try, confirm and cancel, and actions with compensations. Start at {@link dev.tenon.tcc.TenonTcc}. */
@NullMarked
package dev.tenon.tcc;

import org.jspecify.annotations.NullMarked;
