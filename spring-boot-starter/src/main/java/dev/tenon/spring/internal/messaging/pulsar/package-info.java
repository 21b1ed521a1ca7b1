/** Refuses Pulsar sends in a global transaction. */
@NullMarked
package dev.tenon.spring.internal.messaging.pulsar;

import org.jspecify.annotations.NullMarked;
