/** What resource managers build on: participants, locks, phase two and the connection. Not public API. */
@NullMarked
package dev.tenon.client.internal;

import org.jspecify.annotations.NullMarked;
