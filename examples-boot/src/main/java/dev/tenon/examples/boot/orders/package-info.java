/** The service that begins the transaction. */
@NullMarked
package dev.tenon.examples.boot.orders;

import org.jspecify.annotations.NullMarked;
