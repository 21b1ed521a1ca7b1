--liquibase formatted sql
--changeset tenon:1
create table item (id int primary key);
