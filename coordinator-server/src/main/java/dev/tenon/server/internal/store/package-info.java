/** The data directory and the RocksDB in it. */
@NullMarked
package dev.tenon.server.internal.store;

import org.jspecify.annotations.NullMarked;
