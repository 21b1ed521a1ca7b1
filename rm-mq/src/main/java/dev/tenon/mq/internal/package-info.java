/**
 * Prepared messages, for every broker. A send in a global transaction is <em>prepared</em>: checked, and stored in the
 * coordinator. After the commit it is <em>confirmed</em>: published, and acknowledged by the broker. A <em>lane</em> is
 * a queue or partition whose order is kept. A broker's package only converts, checks and publishes.
 */
@NullMarked
package dev.tenon.mq.internal;

import org.jspecify.annotations.NullMarked;
