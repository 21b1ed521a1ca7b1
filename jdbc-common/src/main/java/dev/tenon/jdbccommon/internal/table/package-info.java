/** Creates Tenon's own tables, and keeps a resource's identity in one. */
@NullMarked
package dev.tenon.jdbccommon.internal.table;

import org.jspecify.annotations.NullMarked;
