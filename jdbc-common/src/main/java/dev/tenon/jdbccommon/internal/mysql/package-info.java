/** What is particular to MySQL and MariaDB. */
@NullMarked
package dev.tenon.jdbccommon.internal.mysql;

import org.jspecify.annotations.NullMarked;
