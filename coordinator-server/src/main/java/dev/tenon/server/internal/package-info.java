/** Puts one coordinator node together from its parts. Not public API. */
@NullMarked
package dev.tenon.server.internal;

import org.jspecify.annotations.NullMarked;
