/** Refuses JMS sends in a global transaction. */
@NullMarked
package dev.tenon.spring.internal.messaging.jms;

import org.jspecify.annotations.NullMarked;
