/** Not public API: the participants, locks and connection that {@code Tenon} and resource managers build on. */
@NullMarked
package dev.tenon.client.internal;

import org.jspecify.annotations.NullMarked;
