/** What is particular to MySQL and MariaDB. */
@NullMarked
package dev.tenon.jdbc.internal.mysql;

import org.jspecify.annotations.NullMarked;
