/** The service that joins it. */
@NullMarked
package dev.tenon.examples.boot.stock;

import org.jspecify.annotations.NullMarked;
