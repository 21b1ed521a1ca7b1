/** Health and metrics. */
@NullMarked
package dev.tenon.spring.internal.actuate;

import org.jspecify.annotations.NullMarked;
