/** What the brokers' packages share. To <em>cover</em> a producer is to make its sends follow the global transaction. */
@NullMarked
package dev.tenon.spring.internal.messaging;

import org.jspecify.annotations.NullMarked;
