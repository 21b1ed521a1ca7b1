/** What the shared caches of Hibernate and MyBatis have in common. */
@NullMarked
package dev.tenon.spring.internal.cache;

import org.jspecify.annotations.NullMarked;
