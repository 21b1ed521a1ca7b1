/** The applications under measurement. Each runs in a JVM of its own, so that none shapes another's compiled code. */
@NullMarked
package dev.tenon.bench.load;

import org.jspecify.annotations.NullMarked;
