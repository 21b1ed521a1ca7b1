/** Carries out the annotations, and fits them to Spring's local transactions. */
@NullMarked
package dev.tenon.spring.internal.transaction;

import org.jspecify.annotations.NullMarked;
