package io.seata.spring.annotation;

/** Has the name of the bean by which the starter knows that Seata runs. */
public class GlobalTransactionScanner {}
