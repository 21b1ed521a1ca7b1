/** The base of the JDBC objects that Tenon hands to an application. */
@NullMarked
package dev.tenon.jdbccommon.internal.proxy;

import org.jspecify.annotations.NullMarked;
