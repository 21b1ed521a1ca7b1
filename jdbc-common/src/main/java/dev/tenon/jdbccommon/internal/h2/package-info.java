/** What is particular to H2. */
@NullMarked
package dev.tenon.jdbccommon.internal.h2;

import org.jspecify.annotations.NullMarked;
