/** Begins, joins and ends global transactions. Start at {@link dev.tenon.client.Tenon}. */
@NullMarked
package dev.tenon.client;

import org.jspecify.annotations.NullMarked;
