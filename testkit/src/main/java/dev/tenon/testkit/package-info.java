/** Starts real, private servers on loopback for tests and the demo, and always stops them. */
@NullMarked
package dev.tenon.testkit;

import org.jspecify.annotations.NullMarked;
