/** Runs the tests of all modules side by side, for {@code scripts/test}. */
@NullMarked
package dev.tenon.testkit.suite;

import org.jspecify.annotations.NullMarked;
