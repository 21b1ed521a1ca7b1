/** The JDBC objects that the application holds. */
@NullMarked
package dev.tenon.jdbc.internal.undo.proxy;

import org.jspecify.annotations.NullMarked;
