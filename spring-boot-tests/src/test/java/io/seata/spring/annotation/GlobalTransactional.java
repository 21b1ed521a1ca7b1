package io.seata.spring.annotation;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/** The starter knows Seata's annotation by its name alone. Seata's own jar would add its filters to the Dubbo tests. */
@Retention(RetentionPolicy.RUNTIME)
public @interface GlobalTransactional {}
