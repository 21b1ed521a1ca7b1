/** What {@code Tenon} and the resource managers build on: participants, locks, phase two and the connection. */
@NullMarked
package dev.tenon.client.internal;

import org.jspecify.annotations.NullMarked;
