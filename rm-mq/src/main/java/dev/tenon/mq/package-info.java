/** The consumer's side of messaging, for any broker: an inbox that makes a redelivery do nothing. */
@NullMarked
package dev.tenon.mq;

import org.jspecify.annotations.NullMarked;
