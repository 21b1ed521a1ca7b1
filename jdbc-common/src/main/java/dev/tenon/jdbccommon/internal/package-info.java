/** Tells which database a connection leads to. */
@NullMarked
package dev.tenon.jdbccommon.internal;

import org.jspecify.annotations.NullMarked;
