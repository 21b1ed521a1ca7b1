/** What XA mode needs of a database. */
@NullMarked
package dev.tenon.jdbc.internal.xa.dialect;

import org.jspecify.annotations.NullMarked;
