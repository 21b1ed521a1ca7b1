/** Turns a statement and its outcome into the reads that the coordinator validates. */
@NullMarked
package dev.tenon.jdbc.internal.read;

import org.jspecify.annotations.NullMarked;
