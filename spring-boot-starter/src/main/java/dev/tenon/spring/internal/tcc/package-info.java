/** Turns {@code @Tcc} and {@code @SagaStep} methods into actions. */
@NullMarked
package dev.tenon.spring.internal.tcc;

import org.jspecify.annotations.NullMarked;
