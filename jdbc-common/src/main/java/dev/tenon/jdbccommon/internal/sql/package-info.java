/** Builds and runs Tenon's own SQL. */
@NullMarked
package dev.tenon.jdbccommon.internal.sql;

import org.jspecify.annotations.NullMarked;
