/** What is particular to PostgreSQL. */
@NullMarked
package dev.tenon.jdbc.internal.postgres;

import org.jspecify.annotations.NullMarked;
