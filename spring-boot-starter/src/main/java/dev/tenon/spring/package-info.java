/** The annotations and the auto-configuration for Spring Boot. */
@NullMarked
package dev.tenon.spring;

import org.jspecify.annotations.NullMarked;
