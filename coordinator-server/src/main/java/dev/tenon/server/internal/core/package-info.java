/** The coordinator's rules. No I/O, clock or thread is in here, so that a simulation can drive them. */
@NullMarked
package dev.tenon.server.internal.core;

import org.jspecify.annotations.NullMarked;
