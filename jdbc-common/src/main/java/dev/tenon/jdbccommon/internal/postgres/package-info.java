/** What is particular to PostgreSQL. */
@NullMarked
package dev.tenon.jdbccommon.internal.postgres;

import org.jspecify.annotations.NullMarked;
