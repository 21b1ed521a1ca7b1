/** What is particular to H2. */
@NullMarked
package dev.tenon.jdbc.internal.h2;

import org.jspecify.annotations.NullMarked;
