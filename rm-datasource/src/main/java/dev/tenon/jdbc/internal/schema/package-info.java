/** Tables, keys and row images, as every dialect describes them. */
@NullMarked
package dev.tenon.jdbc.internal.schema;

import org.jspecify.annotations.NullMarked;
