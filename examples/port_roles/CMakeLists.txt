cmake_minimum_required(VERSION 3.24)
project(port_roles LANGUAGES CXX)

find_package(opgraft REQUIRED)
opgraft_add_library(port_roles port_roles.cu)
