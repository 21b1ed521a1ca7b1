/** Puts the application's data sources under Tenon. */
@NullMarked
package dev.tenon.spring.internal.jdbc;

import org.jspecify.annotations.NullMarked;
