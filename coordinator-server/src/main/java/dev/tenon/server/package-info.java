/** Runs a coordinator inside another program, for development and tests. */
@NullMarked
package dev.tenon.server;

import org.jspecify.annotations.NullMarked;
