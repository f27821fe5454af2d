package config

const Nginx = "nginx"
