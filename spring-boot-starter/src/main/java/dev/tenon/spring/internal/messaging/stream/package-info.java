/** Covers the bindings of Spring Cloud Stream's binders, or refuses their sends in a global transaction. */
@NullMarked
package dev.tenon.spring.internal.messaging.stream;

import org.jspecify.annotations.NullMarked;
