/** A DataSource whose writes commit or roll back with the global transaction. */
@NullMarked
package dev.tenon.jdbc;

import org.jspecify.annotations.NullMarked;
